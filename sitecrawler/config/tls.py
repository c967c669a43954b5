"""The TLS context of the download handler."""

import os
import shlex
import ssl
from pathlib import Path

from scrapy.settings import BaseSettings

from sitecrawler.utils.errors import RefusedError

CLIENT_CERT = "SITECRAWLER_CLIENT_CERT"
_KEY = "SITECRAWLER_CLIENT_KEY"
_PASSWORD = "SITECRAWLER_CLIENT_KEY_PASSWORD"
_VERSIONS = {
    "1.0": ssl.TLSVersion.TLSv1,
    "1.1": ssl.TLSVersion.TLSv1_1,
    "1.2": ssl.TLSVersion.TLSv1_2,
    "1.3": ssl.TLSVersion.TLSv1_3,
}
# This option accepts a server without secure renegotiation (RFC 5746), as Scrapy and browsers do.
# Python 3.11 has no name for it.
_OP_LEGACY_SERVER_CONNECT = 0x4


def tls_context(settings: BaseSettings, has_certificate: bool = True) -> ssl.SSLContext:
    """Return the TLS context for the settings, or refuse them.

    The context has no CA certificates yet, since loading them is slow.
    """
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    context.options |= _OP_LEGACY_SERVER_CONNECT
    if not settings.getbool("DOWNLOAD_VERIFY_CERTIFICATES"):
        context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
    lowest, highest = (_version(settings, f"DOWNLOAD_TLS_{end}_VERSION") for end in ("MIN", "MAX"))
    lowest = lowest or min(highest or ssl.TLSVersion.TLSv1_2, ssl.TLSVersion.TLSv1_2)
    if highest and highest < lowest:
        raise RefusedError("DOWNLOAD_TLS_MAX_VERSION is below DOWNLOAD_TLS_MIN_VERSION.")
    context.minimum_version = lowest
    context.maximum_version = highest or ssl.TLSVersion.MAXIMUM_SUPPORTED
    ciphers = str(settings["DOWNLOADER_CLIENT_TLS_CIPHERS"] or "DEFAULT")
    if lowest < ssl.TLSVersion.TLSv1_2 and "@SECLEVEL" not in ciphers:
        ciphers += ":@SECLEVEL=0"  # OpenSSL 3 allows TLS 1.0 and 1.1 only at this level
    try:
        context.set_ciphers(ciphers)
    except ssl.SSLError:
        raise RefusedError(f"DOWNLOADER_CLIENT_TLS_CIPHERS names no cipher: {ciphers}.") from None
    if key_log := os.environ.get("SSLKEYLOGFILE"):
        try:
            context.keylog_filename = key_log
        except OSError as error:
            raise RefusedError(f"Cannot write SSLKEYLOGFILE {key_log}: {error.strerror}.") from None
    if has_certificate and (settings[CLIENT_CERT] or settings[_KEY]):
        _load_certificate(context, settings)
    return context


def _load_certificate(context: ssl.SSLContext, settings: BaseSettings) -> None:
    if not settings[CLIENT_CERT]:
        raise RefusedError(f"{_KEY} needs {CLIENT_CERT}, the certificate's file.")
    certificate = _pem_file(settings, CLIENT_CERT, "CERTIFICATE")
    key = _pem_file(settings, _KEY if settings[_KEY] else CLIENT_CERT, "PRIVATE KEY")
    password = str(settings[_PASSWORD] or os.environ.get(_PASSWORD, ""))
    try:
        # A function, since OpenSSL would ask on the terminal if it had no password.
        context.load_cert_chain(certificate, key, lambda: password)
    except (ssl.SSLError, ValueError) as error:
        reason = getattr(error, "reason", None) or ""
        if "MISMATCH" in reason or "NO_CERTIFICATE_ASSIGNED" in reason:
            raise RefusedError(f"The key in {key} is not that of {certificate}.") from None
        if not reason and b"ENCRYPTED" in key.read_bytes():
            what = "does not open it" if password else "is not set"
            raise RefusedError(f"The key in {key} is encrypted, and {_PASSWORD} {what}.") from None
        cause = reason or "it or its key is damaged"
        raise RefusedError(f"{CLIENT_CERT} {certificate} cannot be used: {cause}.") from None


def _pem_file(settings: BaseSettings, name: str, label: str) -> Path:
    """Return the file that the setting names, if it has a PEM block of that kind."""
    if "-----" in str(settings[name]):
        raise RefusedError(f"{name} takes the name of a file, and not its content.")
    path = Path(os.path.expanduser(str(settings[name])))
    try:
        content = path.read_bytes()
    except OSError as error:
        raise RefusedError(f"Cannot read {name} {path}: {error.strerror}.") from None
    if f"{label}-----".encode() in content:
        return path
    if b"-----BEGIN" in content:
        hint = f" Name the key's file in {_KEY}." * (name == CLIENT_CERT and "KEY" in label)
        raise RefusedError(f"{name} {path} holds no {label.lower()}.{hint}")
    raise RefusedError(
        f"{name} {path} is not PEM, and the crawler reads no other form. For a PKCS#12 file "
        f"(.p12 or .pfx), run: openssl pkcs12 -in {shlex.quote(str(path))} -out client.pem"
    )


def _version(settings: BaseSettings, name: str) -> ssl.TLSVersion | None:
    if not (value := settings[name]):
        return None
    if version := _VERSIONS.get(str(value).lower().removeprefix("tls").removeprefix("v")):
        return version
    raise RefusedError(f"{name} must be TLSv1.0, TLSv1.1, TLSv1.2 or TLSv1.3, not {value!r}.")
