"""Chooses each request's TLS context."""

import ssl
from typing import cast

import yarl
from scrapy import Request
from scrapy.settings import BaseSettings

from sitecrawler.config.tls import tls_context
from sitecrawler.net.meta import CERTIFIED


class TlsContexts:
    """The TLS contexts, each made on first use since loading the CA certificates is slow."""

    def __init__(self, settings: BaseSettings) -> None:
        self._settings = settings
        self._made: dict[tuple[bool, bool], ssl.SSLContext] = {}

    def for_request(self, request: Request, url: yarl.URL) -> ssl.SSLContext:
        first_label = (url.raw_host or "").partition(".")[0]
        return self.get(CERTIFIED in request.meta, "_" in first_label)

    def get(self, has_certificate: bool = False, has_underscore: bool = False) -> ssl.SSLContext:
        if (key := (has_certificate, has_underscore)) not in self._made:
            context = tls_context(self._settings, has_certificate)
            if context.check_hostname:
                context.load_default_certs()
                if has_underscore:
                    context.check_hostname, context.sslobject_class = False, _NameChecking
            self._made[key] = context
        return self._made[key]


class _NameChecking(ssl.SSLObject):
    """A TLS connection whose handshake ends with service-identity's check of the host name.

    OpenSSL lets no wildcard stand for a label with an underscore, and browsers do. It still
    verifies the chain.
    """

    def do_handshake(self) -> None:
        from cryptography.x509 import load_der_x509_certificate
        from service_identity import CertificateError, VerificationError
        from service_identity.cryptography import verify_certificate_hostname

        super().do_handshake()
        host = cast(str, self.server_hostname).rstrip(".")
        try:
            certificate = load_der_x509_certificate(self.getpeercert(binary_form=True) or b"")
            verify_certificate_hostname(certificate, host)
        except (CertificateError, VerificationError, ValueError):
            message = f"Hostname mismatch, certificate is not valid for '{host}'."
            raise ssl.SSLCertVerificationError(1, message) from None
