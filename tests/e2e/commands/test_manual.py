"""The commands of the README and the tutorial, taken from the pages and run as a user types them,
and the links of every page."""

import re
import shutil
from pathlib import Path

import pytest

from harness import DEBIAN_PYTHON, ROOT, conda_program, every
from harness.profiler import TIMEOUT

README = ROOT / "README.md"
TUTORIAL = ROOT / "docs/tutorial.md"
CODE_BLOCK = re.compile(r"^```(\w*)\n(.*?)^```$", re.M | re.S)

UNPACK = 'tar -xzf hotline-*.tar.gz && export PATH="$(echo "$PWD"/hotline-*/bin):$PATH"'
DEMO = "tools/dev demo"

# The README's commands that take a release or a build: the file that runs each, and its words
# for that. All others run in test_the_readmes_commands_work.
RUN_ELSEWHERE = {
    "pip install hotline-*.whl":
        ("tests/e2e/release/test_python_environments.py", '"--no-index", release[".whl"]'),
    "conda install hotline-*.conda":
        ("tests/e2e/release/test_python_environments.py", '"install", release[".conda"]'),
    "tools/dev release": ("tests/e2e/conftest.py", 'build_packages("release"'),
    "tools/dev test": (".ci/run", "\ntools/dev test\n"),
}
RUN_IN_FULL = [UNPACK, DEMO]

# What the tutorial's text relies on. Each must be in the page's output and in the real one.
SLOW_LINE = r"distance = abs\(value - np\.mean\(readings\)\)"
CLAIMS = {
    "hotline record -o before.pb.gz": [
        r"^\d+ outliers$",
        r"samples of .* at 199 Hz",
        rf"%  count_outliers \(outliers\.py:12\)_\[j\] +{SLOW_LINE}\n.*% in array_mean",
    ],
    "hotline annotate": [r"Own +Total +Line", rf"% +12 │ +{SLOW_LINE}"],
    "hotline record -o after.pb.gz": [r"^\d+ outliers$"],
    "hotline diff": [
        r"-[\d.]+ s +(gone|-\d+%) +count_outliers ",
        r"<module> \(outliers_fixed\.py:20\)",
    ],
}


def code_blocks(page, language):
    return [text for kind, text in CODE_BLOCK.findall(page.read_text("utf-8")) if kind == language]


def commands_of(page):
    """Each command, without its comment, and the output that the page shows for it."""
    found = []
    for language, text in CODE_BLOCK.findall(page.read_text("utf-8")):
        assert language in ("sh", "console", "python", "diff"), f"are these commands?\n{text}"
        if language == "sh":
            found += [(line, "") for line in text.splitlines() if line]
        elif language == "console":
            assert text.startswith("$ "), text
            found += [part.split("\n", 1) for part in re.split(r"^\$ ", text, flags=re.M)[1:]]
    return [(re.sub(r"\s+#.*", "", command), shown) for command, shown in found]


def shell(hotline, command, *folders):
    """Returns all that a command prints, with these folders first on PATH. It must succeed."""
    path = ":".join([*map(str, folders), "/usr/bin", "/bin"])
    child = hotline.spawn(["bash", "-c", f"exec 2>&1; {command}"], env={"PATH": path})
    printed = child.communicate(timeout=TIMEOUT)[0]
    assert child.returncode == 0, f"$ {command}\n{printed}"
    return printed


def test_the_readmes_commands_work(hotline, prefix, workspace):
    shutil.copytree(ROOT / "examples", workspace / "examples")
    hotline.drop_root()
    running = None
    printed = {}
    for command, _ in commands_of(README):
        if command in RUN_ELSEWHERE or command in RUN_IN_FULL:
            continue
        assert command.startswith("hotline "), f"name the test that runs `{command}`"
        typed = command
        if "PID" in command:
            running = running or hotline.start(
                DEBIAN_PYTHON, "-c", "print('ready', flush=True)\nwhile True: pass")
            typed = command.replace("PID", str(running.pid))
        printed[command.split()[1]] = shell(hotline, typed, prefix / "bin")

    assert "outliers.py" in (workspace / "report.html").read_text("utf-8")
    assert every(re.search(SLOW_LINE, printed[verb]) for verb in ("report", "callers", "annotate"))


def test_the_readmes_other_commands_have_their_tests():
    commands = {command for command, _ in commands_of(README)}
    assert {*RUN_ELSEWHERE, *RUN_IN_FULL} <= commands
    for command, (file, words) in RUN_ELSEWHERE.items():
        assert words in (ROOT / file).read_text(), f"{file} no longer runs `{command}`"


@pytest.mark.full
def test_the_readme_unpacks_the_tarball(release, hotline, workspace):
    shutil.copy(release[".gz"], workspace.path)
    hotline.drop_root()
    printed = shell(hotline, f"{UNPACK} && command -v hotline && hotline --version")
    assert printed.startswith(f"{workspace.path}/hotline-"), printed


@pytest.mark.full
def test_the_demo_names_the_line_that_calls_arraymath(workspace):
    printed = workspace.run("bash", "-c", f'cd "$0" && {DEMO}', ROOT)
    assert re.search(r"score \(fit\.py:11\).*np\.sum", printed), printed


def test_the_tutorial_shows_what_its_commands_print(hotline, prefix, workspace):
    shutil.copytree(ROOT / "examples", workspace.path, dirs_exist_ok=True)
    hotline.drop_root()
    unchecked = dict(CLAIMS)
    answers = []
    for command, shown in commands_of(TUTORIAL):
        printed = shell(hotline, command, prefix / "bin", Path(conda_program("numba")).parent)
        answers += re.findall(r"^(\d+) outliers$", printed, re.M)
        start = next((start for start in unchecked if command.startswith(start)), None)
        assert start or not shown, f"nothing checks the output of `{command}`"
        for claim in unchecked.pop(start, []):
            assert re.search(claim, shown, re.M), shown
            assert re.search(claim, printed, re.M), printed
    assert unchecked == {}
    assert len(answers) == 2 and answers[0] == answers[1]
    assert "outliers.py" in (workspace / "report.html").read_text("utf-8")


def test_the_tutorials_program_and_fix_are_the_examples():
    [program] = code_blocks(TUTORIAL, "python")
    [edit] = code_blocks(TUTORIAL, "diff")
    before, after = ("".join(line[1:] for line in edit.splitlines(True) if line[0] != other)
                     for other in "+-")
    assert program == (ROOT / "examples/outliers.py").read_text()
    assert program.replace(before, after) == (ROOT / "examples/outliers_fixed.py").read_text()


def prose_of(page):
    return CODE_BLOCK.sub("", page.read_text("utf-8"))


def anchors_of(page):
    """As GitHub makes them from headings."""
    headings = re.findall(r"^#+ (.*)", prose_of(page), re.M)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def test_every_link_resolves():
    pages = [README, *(ROOT / "docs").rglob("*.md"), *(ROOT / "tests").rglob("*.md")]
    links = [(page, link) for page in pages
             for link in re.findall(r"\]\(([^)\s]+)\)", re.sub(r"`[^`]*`", "", prose_of(page)))
             if "://" not in link]
    assert len(links) > 100
    broken = []
    for page, link in links:
        name, _, anchor = link.partition("#")
        target = page.parent / name if name else page
        if not target.exists() or (anchor and anchor not in anchors_of(target)):
            broken.append(f"{page.relative_to(ROOT)}: {link}")
    assert not broken, "\n".join(broken)
