"""Whether an address stays on this machine."""

import re
from ipaddress import IPv4Address, IPv6Address

from govern.core.format.frozen import Frozen

# Narrower than any URL parser, so that none can read another host into what matches: no user name,
# backslash, escape or space comes before the path.
_ADDRESS = re.compile(
    r"(?:(?:https?|tcp|tls)://|(?=[^/]*$))"  # Dask reads a bare HOST:PORT as TCP.
    r"(?:\[(?P<ipv6>[0-9a-f:]+)\]|(?P<host>[a-z0-9.]+))(?::[0-9]{1,5})?(?:/[!-~]*)?",
    re.ASCII | re.IGNORECASE,
)


def is_loopback(url: str) -> bool:
    """Whether a server's or scheduler's URL names localhost, 127.0.0.0/8 or ::1.

    No name is looked up: what it resolves to today says nothing about the day of the run.
    """
    match = _ADDRESS.fullmatch(url)
    if match is None:
        return False
    try:
        if match["ipv6"]:
            return IPv6Address(match["ipv6"]) == IPv6Address("::1")
        return match["host"].lower() == "localhost" or IPv4Address(match["host"]).is_loopback
    except ValueError:
        return False


def served_elsewhere(frozen: Frozen) -> list[str]:
    """The arms and judges that are on another machine, in words."""
    servers = {f"arm '{name}'": arm.url for name, arm in frozen.plan.arms.items()}
    servers |= {f"judge '{name}'": source.url for name, source in frozen.served_judges.items()}
    return [name for name, url in servers.items() if url and not is_loopback(url)]
