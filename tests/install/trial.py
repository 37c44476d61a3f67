"""What a new user does first, with an installed `whyhire`. Run as a module, it tries that in
clean environments: from a wheel and from a git URL, with and without the `neural` extra."""

import csv
import os
import re
import signal
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import urllib3

from tests.faults.caller import Caller
from tests.servers import free_port

ROOT = Path(__file__).parents[2]


def try_out(whyhire, folder, main_job=("demo",), *, neural):
    bare = {n: v for n, v in os.environ.items() if not n.startswith(("WHYHIRE_", "PYTHON"))}
    options = {"cwd": folder, "env": bare | {"WHYHIRE_HOME": str(folder / "home")}, "text": True}

    def run(*arguments):
        return subprocess.check_output([*whyhire, *arguments], **options)

    assert "backup" in run("--help")
    run(*main_job, "--out=out")
    with (folder / "out/results.csv").open(encoding="utf-8-sig") as file:
        rows = list(csv.DictReader(file))
    assert {row["advice_status"] for row in rows} >= {"already_recommended", "optimal"}
    assert "<table" in (folder / "out/report.html").read_text()

    address = f"http://127.0.0.1:{(port := free_port())}"
    caller = Caller(address, run("keys", "create", "--role", "admin").strip())
    line = [*whyhire, "serve", f"--port={port}", "--bulk-workers=1"]
    with subprocess.Popen(line, stdout=subprocess.PIPE, **options) as serve:
        try:
            assert address in serve.stdout.readline()
            page = urllib3.request("GET", serve.stdout.readline().split()[-1]).data.decode()
            style = re.search(r'href="([^"]+\.css[^"]*)"', page)[1]
            assert urllib3.request("GET", address + style).status == 200
            pool = f"/v1/pools/{caller.ask('GET', '/v1/pools')['pools'][0]['name']}"
            rejected = next(row["id"] for row in rows if row["advice_status"] == "optimal")
            order = {"kind": "advise", "candidates": [rejected], "durable": False}
            for method in ["exact", "countergan"] if neural else ["exact"]:
                job = caller.ask("POST", f"{pool}/jobs", json=order | {"method": method})
                assert caller.result(job)["results"][0]["advice"]["method"] == method
            assert bool(caller.ask("GET", "/readyz")["workers"]["gpu"]) == neural
        finally:
            serve.send_signal(signal.SIGINT)
    assert serve.returncode == 0


def main():
    with tempfile.TemporaryDirectory(prefix="whyhire-wheel-") as dist:
        pip = [sys.executable, "-m", "pip", "--quiet"]
        subprocess.run([*pip, "wheel", "--no-deps", "--wheel-dir", dist, ROOT], check=True)
        sources = {
            "wheel": next(Path(dist).glob("*.whl")).as_uri(),
            "git": f"git+file://localhost{ROOT}",  # older versions of pip insist on a host
        }
        for source in (sources[name] for name in sys.argv[1:] or sources):
            for extra in ("", "[neural]"):
                started, wanted = time.monotonic(), f"whyhire{extra} @ {source}"
                with tempfile.TemporaryDirectory(prefix="whyhire-install-") as name:
                    programs = Path(name, "venv", "bin")
                    subprocess.run([sys.executable, "-m", "venv", programs.parent], check=True)
                    install = [programs / "pip", "install", "--quiet", "--no-compile", wanted]
                    subprocess.run(install, check=True, cwd=name)
                    try_out([programs / "whyhire"], Path(name), neural=bool(extra))
                print(f"Works, in {time.monotonic() - started:.0f} s: {wanted}", flush=True)


if __name__ == "__main__":
    main()
