"""The TLS context of the download handler."""

import os
import ssl

from scrapy.settings import BaseSettings

from sitecrawler.utils.errors import RefusedError

_VERSIONS = {
    "1.0": ssl.TLSVersion.TLSv1,
    "1.1": ssl.TLSVersion.TLSv1_1,
    "1.2": ssl.TLSVersion.TLSv1_2,
    "1.3": ssl.TLSVersion.TLSv1_3,
}
# This option accepts a server without secure renegotiation (RFC 5746), as Scrapy and browsers do.
# Python 3.11 has no name for it.
_OP_LEGACY_SERVER_CONNECT = 0x4


def tls_context(settings: BaseSettings) -> ssl.SSLContext:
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
    return context


def _version(settings: BaseSettings, name: str) -> ssl.TLSVersion | None:
    if not (value := settings[name]):
        return None
    if version := _VERSIONS.get(str(value).lower().removeprefix("tls").removeprefix("v")):
        return version
    raise RefusedError(f"{name} must be TLSv1.0, TLSv1.1, TLSv1.2 or TLSv1.3, not {value!r}.")
