"""Install the agents that scenarios/agents names, run their scenarios and print one Markdown table."""

import json
import os
import re
import shutil
import subprocess
import sys
from collections import Counter
from pathlib import Path

import click
import msgspec

from cache_harness.core.documents import read_yaml
from cache_harness.core.files import write_atomically
from cache_harness.reports.blocks import Table
from cache_harness.reports.markdown import render_markdown
from cache_harness.suite.nightly.parts import AgentResult, AgentResults
from cache_harness.suite.nightly.readings import failure_of
from cache_harness.suite.results import BenchResult, RunResult

ROOT = Path(__file__).resolve().parents[1]
UV = ROOT / ".tools/bin/uv"
HEADER = ("Agent", "Version", "Model", "Calls", "Hit rate", "Breaks found", "Result")
LOOPBACK_UP = ["sh", "-c", 'ip link set lo up && exec "$@"', "sh"]


def output_of(*command: str | Path) -> str:
    return subprocess.run(list(map(str, command)), check=True, stdout=subprocess.PIPE, text=True).stdout


def unpinned(package: str) -> str:
    return re.sub(r"(==|(?<=.)@).*", "", package)


def install_with_pip(folder: Path, packages: list[str], latest: bool) -> str:
    """Returns the installed version of the first package, which is the agent."""
    output_of(UV, "venv", "--quiet", "--allow-existing", "--python", sys.executable, folder)
    wanted = ["--upgrade", *map(unpinned, packages)] if latest else packages
    output_of(UV, "pip", "install", "--quiet", "--compile-bytecode", "--python", folder, *wanted)
    listed = json.loads(output_of(UV, "pip", "list", "--quiet", "--format=json", "--python", folder))
    name = unpinned(packages[0]).partition("[")[0]
    return next(each["version"] for each in listed if each["name"] == name)


def install_with_npm(folder: Path, packages: list[str], latest: bool) -> str:
    wanted = [f"{unpinned(package)}@latest" for package in packages] if latest else packages
    output_of("npm", "install", "--prefix", folder, "--no-audit", "--no-fund", "--loglevel=error", *wanted)
    return json.loads((folder / "node_modules" / unpinned(packages[0]) / "package.json").read_bytes())["version"]


def install(agent: dict, latest: bool) -> tuple[str, str]:
    """Returns the agent's version, and a PATH that has it first."""
    # Apart, so that newer dependencies do not linger under a stamped version.
    folder = ROOT / ".tools" / ("agents-latest" if latest else "agents") / agent["name"]
    installers = {"pip": install_with_pip, "npm": install_with_npm}
    registry = next(name for name in installers if name in agent["install"])
    version = installers[registry](folder, agent["install"][registry], latest)
    path = os.pathsep.join([str(folder / "bin"), str(folder / "node_modules/.bin"), os.environ["PATH"]])
    if agent["name"] == "opencode" and not shutil.which("rg", path=path):
        if not shutil.which("micromamba"):
            raise FileNotFoundError("opencode needs ripgrep. Install it with your system's package manager.")
        output_of("micromamba", "create", "-qy", "--prefix", folder / "ripgrep", "-c", "conda-forge", "ripgrep")
        (folder / "bin").mkdir(exist_ok=True)
        (folder / "bin/rg").symlink_to("../ripgrep/bin/rg")
    return version, path


def isolation() -> list[str]:
    """The start of a command whose network has only loopback; empty where the system allows none."""
    for unshare in (["unshare", "--net"], ["unshare", "--net", "--map-root-user"]):
        command = [*unshare, *LOOPBACK_UP]
        if shutil.which("unshare") and subprocess.run([*command, "true"], capture_output=True).returncode == 0:
            return command
    click.echo("Warning: `unshare --net` does not work here, so the agents can reach the network.", err=True)
    return []


def bench(command: list[str], path: str, out: Path) -> BenchResult:
    summary = out / "summary.json"
    summary.unlink(missing_ok=True)
    # A key or a setting of the user's must not reach an agent, so PATH is the whole environment.
    done = subprocess.run([*command, "--out", out], env={"PATH": path}, stdin=subprocess.DEVNULL, stdout=sys.stderr)
    if not summary.exists():
        raise subprocess.CalledProcessError(done.returncode, "cache-harness bench")
    return msgspec.json.decode(summary.read_bytes(), type=BenchResult)


def breaks_found(run: RunResult) -> str:
    # A call's first finding is the one that cut its prefix.
    cuts = Counter(f"{each.findings[0].cause} at {each.findings[0].path}" for each in run.events if each.findings)
    return "; ".join(cut if count == 1 else f"{cut} ({count} times)" for cut, count in cuts.items()) or "none"


def rows_of(name: str, version: str, result: BenchResult) -> list[tuple[str, ...]]:
    return [
        (
            f"{name} ({run.variant})" if run.variant else name,
            version,
            scenario.model,
            str(run.calls),
            f"{run.hit_rate:.0%}",
            breaks_found(run),
            result.verdict,
        )
        for scenario in result.scenarios
        for run in scenario.runs
    ]


def try_agent(file: Path, command: list[str], latest: bool) -> tuple[AgentResult, list[tuple[str, ...]]]:
    """The agent's result, and its rows of the table."""
    agent, version = read_yaml(file).data["agent"], ""
    try:
        version, path = install(agent, latest)
        result = bench([*command, str(file)], path, ROOT / "results/agents" / file.stem)
    except (OSError, subprocess.CalledProcessError) as error:
        click.echo(f"{file}: {error}", err=True)
        reason = "its scenario could not be played" if version else "it could not be installed"
        outcome, rows = AgentResult(file.stem, version, "unchecked", reason), []
    else:
        reason = " ".join([*map(failure_of, result.scenarios), *result.problems]).strip()
        outcome, rows = AgentResult(file.stem, version, result.verdict, reason), rows_of(agent["name"], version, result)
    return outcome, rows or [(agent["name"], version, "", "", "", "", outcome.verdict)]


@click.command(help=__doc__)
@click.argument("files", nargs=-1, type=click.Path(exists=True, dir_okay=False, path_type=Path))
@click.option("--latest", is_flag=True, help="Try each agent's newest release. Only new or vanished breaks fail.")
@click.option("--update-baselines", is_flag=True, help="Store this run's figures as the baselines.")
@click.option("--json", "json_file", type=click.Path(path_type=Path), help="Write the results here, for `nightly`.")
def main(files: tuple[Path, ...], latest: bool, update_baselines: bool, json_file: Path | None) -> None:
    if latest and update_baselines:
        raise click.UsageError("Baselines are for the stamped versions. Stamp the new version, and drop --latest.")
    command = [*isolation(), str(Path(sys.executable).with_name("cache-harness")), "bench"]
    command += ["--no-baselines"] if latest else ["--baselines", str(ROOT / "baselines/agents")]
    command += ["--update-baselines"] if update_baselines else []
    tried = [try_agent(file, command, latest) for file in files or sorted((ROOT / "scenarios/agents").glob("*.yaml"))]
    outcomes, rows = [outcome for outcome, _ in tried], [row for _, rows in tried for row in rows]
    if json_file:
        write_atomically(json_file, msgspec.json.encode(AgentResults(agents=outcomes)))
    click.echo(render_markdown([Table(HEADER, rows, numeric=range(3, 5))]), nl=False)
    verdicts = {outcome.verdict for outcome in outcomes}
    sys.exit(1 if "fail" in verdicts else 2 if "unchecked" in verdicts else 0)


if __name__ == "__main__":
    main()
