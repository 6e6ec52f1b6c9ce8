"""Man pages: what --help says, followed by the sections in NAME.man if there is such a file."""

from pathlib import Path

from help_text import Command, Option


def roff(text: str) -> str:
    return "\\&" + text.replace("\\", "\\e").replace("-", "\\-").replace("`", "\\(ga")


def option_entry(option: Option) -> list[str]:
    names = ", ".join(f"\\fB{roff(spelling)}\\fR" for spelling in option.spellings)
    value = f" \\fI{roff(option.placeholder)}\\fR" if option.placeholder else ""
    return [".TP", names + value, roff(option.help)]


def page(name: str, section: int, version: str, summary: str, body: list[str]) -> str:
    prose = Path(__file__).with_name(f"{name}.man")
    ending = prose.read_text(encoding="utf-8") if prose.exists() else \
        '.SH "SEE ALSO"\n.BR hotline (1)\n'
    heading = [f'.TH {name.upper()} {section} "" "Hotline {version}"', ".SH NAME",
               f"{name} \\- {roff(summary[0].lower() + summary[1:])}"]
    return "\n".join([*heading, *body, ending])


def command_page(command: Command, section: int, version: str) -> str:
    body = [".SH SYNOPSIS"]
    for form in command.forms:
        body += [f'.B {" ".join(command.words)}', roff(form), ".br"]
    body[-1] = ".SH OPTIONS"
    for option in command.options:
        body += option_entry(option)
    return page("-".join(command.words), section, version, command.summary, body)


def overview_page(commands: list[Command], version: str) -> str:
    body = [".SH SYNOPSIS", ".B hotline", "COMMAND [OPTIONS]", ".br", ".B hotline",
            roff("--help | --version"), ".SH COMMANDS"]
    for command in commands:
        body += [".TP", f'.BR {"-".join(command.words)} (1)', roff(command.summary + ".")]
    return page("hotline", 1, version, "show which of your lines lead to hot library code", body)
