"""`https://`, against a server on loopback whose certificate is made here."""

import shutil
import ssl
import subprocess

import pytest

from oracle import OracleError
from oracle.adapters.http import Http
from tests.adapters.server import serving
from tests.adapters.sides import running

pytestmark = [pytest.mark.integration, pytest.mark.skipif(not shutil.which("openssl"), reason="needs openssl")]


def certified(folder, address):
    """A server's TLS settings, and the file of its self-signed certificate."""
    key = "-newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -keyout key.pem"
    command = f"openssl req -x509 {key} -days 2 -subj /CN=test -out cert.pem -addext"
    subprocess.run([*command.split(), f"subjectAltName=IP:{address}"], cwd=folder, check=True, capture_output=True)
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(folder / "cert.pem", folder / "key.pem")
    return tls, str(folder / "cert.pem")


def test_a_server_with_a_trusted_certificate_answers(tmp_path, monkeypatch):
    tls, certificate = certified(tmp_path, "127.0.0.1")
    monkeypatch.setenv("SSL_CERT_FILE", certificate)
    with serving(tls=tls) as server, running(Http(f"{server.url}/echo")) as side:
        assert side.run("hello") == b"hello"


@pytest.mark.parametrize(("address", "trusted"), [("127.0.0.1", False), ("127.0.0.2", True)])
def test_nothing_is_sent_where_the_certificate_is_untrusted_or_for_another_host(
    tmp_path, monkeypatch, address, trusted
):
    tls, certificate = certified(tmp_path, address)
    if trusted:
        monkeypatch.setenv("SSL_CERT_FILE", certificate)
    with (
        serving(tls=tls) as server,
        running(Http(f"{server.url}/echo")) as side,
        pytest.raises(OracleError, match="CERTIFICATE_VERIFY_FAILED") as caught,
    ):
        side.run("hello")
    assert server.seen == []
    assert "SSL_CERT_FILE" in caught.value.hint
