import pytest

from govern.backends.hosts import is_loopback


@pytest.mark.parametrize(
    "address",
    [
        "http://127.0.0.1:8000/v1",
        "https://LOCALHOST/v1?a=b",
        "http://127.8.9.1",
        "http://[::1]:80/",
        "tcp://127.0.0.1:8786",
        "tls://localhost:8786",
        "127.0.0.1:8786",
    ],
)
def test_loopback(address):
    assert is_loopback(address)


@pytest.mark.parametrize(
    "address",
    [
        "",
        "https://api.example/v1",
        "tcp://192.0.2.1:8786",
        "tcp://0.0.0.0:8786",
        "tcp://:8786",
        "head-node:8786",
        "http://localhost.example/",
        "http://127.0.0.1.example/",
        "http://127.0.0.1@api.example/",
        "http://127.0.0.1:80@api.example/",
        "http://127.0.0.1\\@api.example/",
        "http://api.example/127.0.0.1",
        "http://api.example#@127.0.0.1",
        "localhost://api.example",
        "localhost/://api.example:8786",
        "http://0127.0.0.1/",
        "http://2130706433/",
        "http://[::2]/",
        "http://127.0.0.1\n",
        "ftp://127.0.0.1/",
    ],
)
def test_anything_else_or_doubtful_is_not(address):
    assert not is_loopback(address)
