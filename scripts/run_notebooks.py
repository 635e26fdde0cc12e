"""Runs the notebooks, and fails on an error or a warning. Unlike `jupyter execute`, it stores no times or versions."""

from pathlib import Path
from tempfile import TemporaryDirectory

import click
import nbformat
from nbclient import NotebookClient
from traitlets.config import Config

FOLDER = Path(__file__).parent.parent / "notebooks"


@click.command()
@click.argument("files", nargs=-1, type=click.Path(exists=True, dir_okay=False, path_type=Path))
@click.option("--inplace", is_flag=True, help="Store the new outputs in the notebooks.")
def main(files: tuple[Path, ...], inplace: bool) -> None:
    """Run FILES, or else every notebook."""
    for file in files or sorted(FOLDER.glob("*.ipynb")):
        click.echo(f"Running {file.name}")
        notebook = nbformat.read(file, as_version=4)
        with TemporaryDirectory() as sockets:  # so that the kernel opens no port
            config = Config(KernelManager={"transport": "ipc", "ip": f"{sockets}/kernel"})
            NotebookClient(notebook, config=config, record_timing=False, coalesce_streams=True).execute(cwd=file.parent)
        for output in (output for cell in notebook.cells for output in cell.get("outputs", ())):
            if output.get("name") == "stderr":
                raise click.ClickException(f"{file.name} warns:\n{output.text}")
        if inplace:
            notebook.metadata.language_info = {"name": "python"}
            nbformat.write(notebook, file)


if __name__ == "__main__":
    main()
