from govern.backends import catalogue
from govern.backends.base import Generate, Key, Request, Response, Runner, Setup
from govern.core.format.plan import Arm, Decoding


class Limit(Runner):
    def respond(self, requests):
        for request in requests:
            yield request.key, Response(str(self.setup.decoding.max_new_tokens), "stop")


def test_a_plugin_that_reads_only_its_setup_gets_each_endpoints_decoding(monkeypatch):
    monkeypatch.setattr(catalogue, "runner_class", lambda _: Limit)
    setup = Setup(Arm(runner="limit"), Decoding(), decodings={"short": Decoding(max_new_tokens=5)})
    requests = [
        Request(Key(name, "q", 1), Generate([]), 0) for name in ("long", "short", "short/sample", "other")
    ]
    answers = catalogue.open_runner(setup).respond(requests)
    assert [response.text for _, response in answers] == ["256", "5", "5", "256"]
