"""Reads what a program prints with --help."""

import re
import subprocess
from dataclasses import dataclass

OPTION_ROW = re.compile(r"  (?:-(\w) \[ --([\w-]+) \]|--([\w-]+))(?: (\S+))?(?: +(.*))?")


@dataclass
class Option:
    name: str
    letter: str  # May be empty, like `placeholder`.
    placeholder: str
    help: str

    @property
    def spellings(self) -> list[str]:
        return [f"-{self.letter}", f"--{self.name}"] if self.letter else [f"--{self.name}"]

    @property
    def choices(self) -> list[str]:
        return self.placeholder.split("|") if "|" in self.placeholder else []

    @property
    def takes_path(self) -> bool:
        return self.placeholder in ("FILE", "DIR", "PATH")


@dataclass
class Command:
    words: list[str]  # ["hotline", "record"] or ["hotlined"].
    summary: str
    forms: list[str]  # What may follow the words.
    options: list[Option]

    @property
    def verbs(self) -> list[str]:
        """The fixed words that come first among its operands, such as `status`."""
        return [match[1] for form in self.forms
                if (match := re.match(r"(?:\[OPTIONS\] )?([a-z]+)\b", form))]


def output_of(*command: str) -> str:
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, encoding="utf-8").stdout


def read_options(table: str) -> list[Option]:
    options: list[Option] = []
    for line in table.splitlines():
        if row := OPTION_ROW.fullmatch(line.rstrip()):
            options.append(Option(row[2] or row[3], row[1] or "", row[4] or "", row[5] or ""))
        else:
            options[-1].help = f"{options[-1].help} {line.strip()}".strip()
    return options


def read_command(program: str, *words: str) -> Command:
    summary, usage, table = output_of(program, *words[1:], "--help").split("\n\n", 2)
    forms = [line.partition(" ".join(words))[2].strip() for line in usage.splitlines()]
    return Command(list(words), summary.rstrip("."), forms, read_options(table))


def read_subcommands(hotline: str) -> list[Command]:
    names = re.findall(r"^  (\w+)  ", output_of(hotline, "--help"), re.MULTILINE)
    return [read_command(hotline, "hotline", name) for name in names]
