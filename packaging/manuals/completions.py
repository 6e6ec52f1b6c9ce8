"""Completions for bash, zsh and fish. Each function takes the commands of one program."""

import re
import shlex

from help_text import Command, Option


def has_subcommands(commands: list[Command]) -> bool:
    return len(commands[0].words) > 1


def bash_branch(command: Command) -> list[str]:
    lines = ["case $previous in"]
    for option in command.options:
        if option.placeholder:
            files = "" if option.takes_path else "compopt +o default 2>/dev/null; "
            choices = " ".join(option.choices)
            lines += [f"  {'|'.join(option.spellings)}) {files}words='{choices}' ;;"]
    flags = " ".join(f"--{option.name}" for option in command.options)
    verbs = " ".join(command.verbs)
    return [*lines, f"  *) [[ $current == -* ]] && words='{flags}' || words='{verbs}' ;;", "esac"]


def bash(commands: list[Command]) -> str:
    program = commands[0].words[0]
    if has_subcommands(commands):
        names = " ".join(command.words[1] for command in commands)
        body = ["case $COMP_CWORD:${COMP_WORDS[1]} in",
                f"  1:*) words='{names} --help --version' ;;"]
        for command in commands:
            body += [f"  *:{command.words[1]})", *(f"    {line}" for line in bash_branch(command)),
                     "    ;;"]
        body += ["esac"]
    else:
        body = bash_branch(commands[0])
    lines = ["local current=$2 previous=$3 words=", *body,
             'mapfile -t COMPREPLY < <(compgen -W "$words" -- "$current")']
    return (f"_{program}() {{\n" + "".join(f"  {line}\n" for line in lines)
            + f"}}\ncomplete -o default -F _{program} {program}\n")


def zsh_specs(option: Option) -> list[str]:
    action = "_files" if option.takes_path else "_pids" if option.placeholder.startswith("PID") \
        else f"({' '.join(option.choices)})" if option.choices else " "
    value = f":{option.name}:{action}" if option.placeholder else ""
    description = re.sub(r"([][:\\])", r"\\\1", option.help)
    return [f"*{spelling}[{description}]{value}" for spelling in option.spellings]


def zsh_arguments(command: Command) -> str:
    specs = [spec for option in command.options for spec in zsh_specs(option)]
    specs += [f"1:request:({' '.join(command.verbs)})", "*:pid:_pids"] if command.verbs \
        else ["*:file:_files"]
    return " \\\n    ".join(["_arguments -S", *map(shlex.quote, specs)])


def zsh(commands: list[Command]) -> str:
    heading = f"#compdef {commands[0].words[0]}\n"
    if not has_subcommands(commands):
        return f"{heading}{zsh_arguments(commands[0])}\n"
    names = shlex.join(f"{command.words[1]}:{command.summary}" for command in commands)
    branches = "".join(f"  {command.words[1]}) {zsh_arguments(command)} ;;\n"
                       for command in commands)
    return (f"{heading}if (( CURRENT == 2 )); then\n  local -a names=({names})\n"
            "  _describe command names\n  return\nfi\n"
            f"shift words\n(( CURRENT-- ))\ncase $words[1] in\n{branches}esac\n")


def fish_option(option: Option) -> list[str]:
    words = ["-l", option.name, "-d", option.help]
    if option.letter:
        words += ["-s", option.letter]
    if option.placeholder:
        words += ["-r"] if option.takes_path else ["-x", "-a", " ".join(option.choices)]
    return words


def fish(commands: list[Command]) -> str:
    rules = []
    for command in commands:
        within = []
        if has_subcommands(commands):
            name = command.words[1]
            rules.append(["-n", "__fish_use_subcommand", "-f", "-a", name, "-d", command.summary])
            within = ["-n", f"__fish_seen_subcommand_from {name}"]
        if command.verbs:
            rules.append([*within, "-f", "-a", " ".join(command.verbs)])
        rules += [[*within, *fish_option(option)] for option in command.options]
    return "".join(f"complete -c {commands[0].words[0]} {shlex.join(rule)}\n" for rule in rules)
