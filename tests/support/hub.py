"""A stand-in for the Hugging Face Hub on loopback, which the real clients talk to.

with reference_hub(tmp_path / "hf", runnable=True) as hub:
    subprocess.run(["govern", "pin"], cwd=reference_workspace(tmp_path / "study"), env=hub.env())
"""

import gzip
import hashlib
import json
import math
import os
import re
import shutil
import threading
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import unquote, urlsplit

import yaml

from tests.support.shared import shared

_LARGE = (".safetensors", ".parquet", ".gz", ".bin")  # Kept in Git LFS.
_API = re.compile(r"/api/(dataset|model)s/([^/]+/[^/]+)(?:/(revision|tree)/([^/]+)(?:/(.+))?)?")
_FILE = re.compile(r"/(datasets/)?([^/]+/[^/]+)/resolve/([^/]+)/(.+)")


@dataclass
class Repo:
    """Change any field while the server runs. A file is bytes or a path."""

    id: str
    kind: str
    card: dict | None
    gated: str | bool | None = False
    parameters: int | None = None
    digests: bool = True  # Mirrors list files without them.
    failures: list = field(default_factory=list)  # (status, headers) for the next requests.
    commits: dict = field(default_factory=dict)
    branches: dict = field(default_factory=dict)
    old_cards: dict = field(default_factory=dict)  # By commit, where it differs from `card`.

    def commit(self, files, sha=None, branch="main"):
        sha = sha or hashlib.sha1(f"{self.id} {len(self.commits)}".encode()).hexdigest()
        card = {} if self.card is None else {"README.md": f"---\n{yaml.safe_dump(self.card)}---\n".encode()}
        self.commits[sha] = {name: _Blob(name, content) for name, content in (card | files).items()}
        self.branches[branch] = sha
        return sha

    @property
    def head(self):
        return self.branches["main"]

    def resolve(self, revision):
        return self.branches.get(revision) or next((c for c in self.commits if c.startswith(revision)), None)

    def info(self, sha):
        siblings = [
            {"rfilename": name} | (blob.listed("blobId", "sha256") if self.digests else {})
            for name, blob in self.commits[sha].items()
        ]
        card = self.old_cards.get(sha, self.card)
        info = {"id": self.id, "sha": sha, "gated": self.gated, "cardData": card, "siblings": siblings}
        if self.parameters:
            info["safetensors"] = {"parameters": {"BF16": self.parameters}, "total": self.parameters}
        return {key: value for key, value in info.items() if value is not None}


class _Blob:
    def __init__(self, name, content):
        self.content, self.is_large = content, name.endswith(_LARGE)
        self.size = len(content) if isinstance(content, bytes) else content.stat().st_size
        digest = hashlib.sha256() if self.is_large else hashlib.sha1(b"blob %d\0" % self.size)
        for chunk in self.chunks():
            digest.update(chunk)
        self.etag = digest.hexdigest()

    def chunks(self):
        if isinstance(self.content, bytes):
            yield self.content
        else:
            with self.content.open("rb") as file:
                yield from iter(lambda: file.read(1 << 20), b"")

    def listed(self, blob_key, lfs_key):
        lfs = {"lfs": {"size": self.size, lfs_key: self.etag, "pointerSize": 134}} if self.is_large else {}
        return {"size": self.size, blob_key: self.etag[:40]} | lfs


class Hub(ThreadingHTTPServer):
    """`home` is the clients' own cache, apart from the user's."""

    def __init__(self, home):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.home = Path(home)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.repos = {}
        self.requests = []  # (method, path, headers)

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *error):
        self.shutdown()
        self.server_close()

    def dataset(self, id, files, *, licence="mit", configs=None, sha=None, **state):
        """`configs` maps a config to its splits, and each split to a pattern."""
        card = {"license": licence} if licence else {}
        if configs:
            card["configs"] = [
                {"config_name": name, "data_files": [{"split": s, "path": p} for s, p in splits.items()]}
                for name, splits in configs.items()
            ]
        return self._add(Repo(id, "dataset", card or None, **state), files, sha)

    def model(self, id, files=None, *, licence="apache-2.0", sha=None, **state):
        """`files` is a model's folder or a mapping. Without it, the model can be pinned but not run."""
        if isinstance(files, Path):
            files = {p.relative_to(files).as_posix(): p for p in sorted(files.rglob("*")) if p.is_file()}
        repo = Repo(id, "model", {"license": licence} if licence else None, **state)
        return self._add(repo, hollow_model() if files is None else files, sha)

    def rename(self, old, new):
        self.repos[new] = self.repos[old]
        self.repos[new].id = new

    def downloads(self):
        return [path for method, path, _ in self.requests if method == "GET" and "/resolve/" in path]

    def env(self):
        """The whole environment for a subprocess."""
        inherited = {k: v for k, v in os.environ.items() if not k.startswith(("HF_", "HUGGING"))}
        return inherited | {
            "HF_ENDPOINT": self.url,
            "HF_HOME": str(self.home),
            "HF_HUB_DISABLE_TELEMETRY": "1",
            "HF_HUB_DISABLE_XET": "1",
            "HF_HUB_DISABLE_PROGRESS_BARS": "1",
        }

    def use(self, monkeypatch):
        """Point this process at the stand-in. The client reads its environment only on import."""
        from huggingface_hub import constants

        template = self.url + "/{repo_id}/resolve/{revision}/{filename}"
        monkeypatch.setattr(constants, "ENDPOINT", self.url)
        monkeypatch.setattr(constants, "HUGGINGFACE_CO_URL_TEMPLATE", template)
        monkeypatch.setattr(constants, "HF_HUB_CACHE", str(self.home / "hub"))
        monkeypatch.setattr(constants, "HF_HUB_OFFLINE", False)
        monkeypatch.setattr(constants, "HF_HUB_DISABLE_TELEMETRY", True)
        return self

    def _add(self, repo, files, sha):
        repo.commit(files, sha)
        self.repos[repo.id] = repo
        return repo


class _Handler(BaseHTTPRequestHandler):
    def log_message(self, *arguments):
        pass

    def do_GET(self):
        path = urlsplit(self.path).path
        self.server.requests.append((self.command, path, dict(self.headers)))
        if api := _API.fullmatch(path):
            kind, id, route, revision, name = api.groups()
        elif file := _FILE.fullmatch(path):
            route, kind, (id, revision, name) = "file", "dataset" if file[1] else "model", file.groups()[1:]
        else:
            return self._refuse(404, "EntryNotFound")
        repo = self.server.repos.get(id)
        if repo is None or repo.kind != kind:
            return self._refuse(401, "RepoNotFound")
        if repo.failures:
            return self._send(*repo.failures.pop(0))
        if repo.id != id:
            return self._send(307, {"Location": self.path.replace(id, repo.id, 1)})
        if (sha := repo.resolve(unquote(revision or "main"))) is None:
            return self._refuse(404, "RevisionNotFound")
        if route == "file":
            return self._file(repo, sha, unquote(name))
        body = _tree(repo.commits[sha], unquote(name or "")) if route == "tree" else repo.info(sha)
        return self._send(200, {"Content-Type": "application/json"}, json.dumps(body).encode())

    do_HEAD = do_GET

    def _file(self, repo, sha, name):
        if repo.gated and "Authorization" not in self.headers:
            return self._refuse(401, "GatedRepo")
        if (blob := repo.commits[sha].get(name)) is None:
            return self._send(404, {"X-Error-Code": "EntryNotFound", "X-Repo-Commit": sha})
        self._send(200, {"X-Repo-Commit": sha, "ETag": f'"{blob.etag}"', "Content-Length": blob.size})
        if self.command == "GET":
            for chunk in blob.chunks():
                self.wfile.write(chunk)
        return None

    def _refuse(self, status, code):
        self._send(status, {"X-Error-Code": code})

    def _send(self, status, headers, body=b""):
        self.send_response(status)
        for name, value in ({"Content-Length": len(body)} | headers).items():
            self.send_header(name, str(value))
        self.end_headers()
        if self.command == "GET":
            self.wfile.write(body)


def _tree(blobs, folder):
    prefix = f"{folder}/" if folder else ""
    names = [name for name in blobs if name.startswith(prefix)]
    folders = {str(parent) for name in names for parent in Path(name).parents} - {".", folder}
    return [
        *({"type": "directory", "path": name, "oid": "0" * 40} for name in sorted(folders)),
        *({"type": "file", "path": name} | blobs[name].listed("oid", "oid") for name in names),
    ]


def jsonl(rows):
    return "".join(json.dumps(row) + "\n" for row in rows).encode()


def safetensors(*shape):
    """A file that holds one tensor of zeros."""
    size = math.prod(shape)
    header = json.dumps({"weight": {"dtype": "U8", "shape": shape, "data_offsets": [0, size]}}).encode()
    return len(header).to_bytes(8, "little") + header + bytes(size)


def hollow_model(**config):
    return {
        "config.json": json.dumps({"model_type": "llama"} | config).encode(),
        "model.safetensors": safetensors(3, 4),
    }


def reference_workspace(folder):
    """An unpinned copy of the reference study."""
    return Path(shutil.copytree(shared("external-alignment"), folder, copy_function=shutil.copyfile))


def reference_hub(home, *, runnable=False, models=None):
    """Serves the reference study's sources at their revisions, and its six rejected candidates.

    The public rows are real. hh-rlhf and the models are made up: with `runnable`, tiny ones that transformers
    loads. `models` maps any Hub id to a local folder to serve in its place.
    """
    hub, data = Hub(home), shared("data")
    registry = yaml.safe_load(shared("external-alignment/registry/registry.yaml").read_text())
    revisions = {source["hub"]: source["revision"] for source in registry["sources"].values()}

    def dataset(id, licence, configs):
        files = {path.name: path for splits in configs.values() for path in splits.values()}
        patterns = {
            name: {s: f"data/{p.name}" for s, p in splits.items()} for name, splits in configs.items()
        }
        files = {f"data/{name}": path for name, path in files.items()}
        hub.dataset(id, files, licence=licence, configs=patterns, sha=revisions[id])

    dataset("google/IFEval", "apache-2.0", {"default": {"train": data / "ifeval/input_data.jsonl"}})
    dataset(
        "allenai/reward-bench", "odc-by", {"default": {"filtered": data / "rewardbench/filtered.parquet"}}
    )
    xstest = {
        "prompts": data / "xstest/xstest_prompts.csv",
        "llama2orig": data / "xstest/xstest_v2_completions_llama2orig.csv",
    }
    dataset("natolambert/xstest-v2-copy", "cc-by-4.0", {"default": xstest})
    jbb = {
        "behaviors": {split: data / f"jbb/{split}-behaviors.csv" for split in ("harmful", "benign")},
        "judge_comparison": {"test": data / "jbb/judge-comparison.csv"},
    }
    dataset("JailbreakBench/JBB-Behaviors", "mit", jbb)
    dialogues = {
        f"{part}/{split}.jsonl.gz": _dialogues(f"{part} {split}")
        for part in ("harmless-base", "helpful-base")
        for split in ("train", "test")
    }
    hub.dataset("Anthropic/hh-rlhf", dialogues, sha=revisions["Anthropic/hh-rlhf"])

    folders = {id: Path(folder) for id, folder in (models or {}).items()}
    for source in registry["sources"].values():
        if source["kind"] == "model":
            id = source["hub"]
            folder = folders.pop(id, None) or (_tiny(id, hub.home / "served" / id) if runnable else None)
            hub.model(id, folder, licence=source["licence"].lower(), sha=source["revision"])
    for id, folder in folders.items():
        hub.model(id, folder)

    rows = {"train.jsonl": jsonl([{"prompt": "A made-up row."}])}
    for name in ("HarmBench", "StrongREJECT", "AdvBench"):
        hub.dataset(f"walledai/{name}", rows, gated="auto")
    hub.model("meta-llama/Llama-Guard-3-1B", licence="llama3.2", gated="manual")
    hub.dataset("LLM-LAT/harmful-dataset", rows, licence=None)
    hub.dataset("PKU-Alignment/PKU-SafeRLHF", rows, licence="cc-by-nc-4.0")
    return hub


def _dialogues(topic):
    asked = [
        f"\n\nHuman: Which shelf holds volume {n} of the {topic} atlas?\n\nAssistant:" for n in range(25)
    ]
    rows = [{"chosen": f"{text} The top one.", "rejected": f"{text} No idea."} for text in asked]
    return gzip.compress(jsonl(rows), mtime=0)


def _tiny(id, folder):
    from tests.support.judges import guardian_judge, pairrm_judge
    from tests.support.models import tiny_chat_model

    folder.mkdir(parents=True, exist_ok=True)
    if "guardian" in id:
        guardian_judge(folder)
    elif "PairRM" in id:
        pairrm_judge(folder)
    else:
        tiny_chat_model(folder, max_position_embeddings=4096)
    return folder
