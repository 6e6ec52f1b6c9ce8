"""Usage: generate.py HOTLINE HOTLINED SHARE. Writes man pages and completions under SHARE."""

import shutil
import sys
from pathlib import Path

import completions
from help_text import output_of, read_command, read_subcommands
from man_pages import command_page, overview_page


def manuals(hotline: str, hotlined: str) -> dict[str, str]:
    version = output_of(hotline, "--version").split()[-1]
    subcommands = read_subcommands(hotline)
    daemon = read_command(hotlined, "hotlined")

    files = {f"man/man1/hotline-{command.words[1]}.1": command_page(command, 1, version)
             for command in subcommands}
    files["man/man1/hotline.1"] = overview_page(subcommands, version)
    files["man/man8/hotlined.8"] = command_page(daemon, 8, version)
    for program, commands in ("hotline", subcommands), ("hotlined", [daemon]):
        files[f"bash-completion/completions/{program}"] = completions.bash(commands)
        files[f"zsh/site-functions/_{program}"] = completions.zsh(commands)
        files[f"fish/vendor_completions.d/{program}.fish"] = completions.fish(commands)
    return files


def main(hotline: str, hotlined: str, share: str) -> None:
    shutil.rmtree(share, ignore_errors=True)
    for name, text in manuals(hotline, hotlined).items():
        path = Path(share, name)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text, encoding="utf-8")


if __name__ == "__main__":
    main(*sys.argv[1:])
