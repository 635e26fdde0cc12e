"""`cache-harness compile`."""

from pathlib import Path

import click

from cache_harness.cli.output import print_json


@click.command("compile")
@click.argument("workspace", type=click.Path(path_type=Path))
@click.option("--provider", required=True, metavar="NAME", help="Whose request to build.")
@click.option("--model", metavar="NAME", help="By default, the provider's usual one.")
@click.option("--prompt", required=True, metavar="TEXT", help="The user's first message.")
@click.option("--repo-map", type=click.IntRange(0), default=0, metavar="TOKENS", help="Add a repo map of this size.")
def compile_(workspace: Path, provider: str, model: str | None, prompt: str, repo_map: int) -> None:
    """Print the first request's body. Its tokens by section go to stderr."""
    from cache_harness.compiler import Budget, Compiler, Conversation, load_workspace
    from cache_harness.core.call import split_body
    from cache_harness.logs.writing import without_salt
    from cache_harness.reports.compiled import compiled_blocks
    from cache_harness.reports.terminal import render_terminal

    if not prompt.strip():
        raise click.BadParameter("it is empty", param_hint="--prompt")
    compiler = Compiler(load_workspace(workspace), provider=provider, model=model, budget=Budget(repo_map=repo_map))
    conversation = Conversation(compiler)
    conversation.user(prompt)
    print_json(without_salt(split_body(conversation.body())))
    click.echo(render_terminal(compiled_blocks(conversation.prompt(), conversation.omissions)), err=True, nl=False)
