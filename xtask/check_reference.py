"""Checks the API reference that rustdoc has written to the folder that is given.

Every function of `op` needs an example that asserts something, and so do four in five of the other public
functions and methods. Whatever returns a `Result` needs a section on its errors, and no link may be broken.
The builders of `op` are not counted: each is a second spelling of a function, whose page has the example.
"""

import html
import re
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from urllib.parse import unquote

LEAST_SHARE = 0.8
# The crate `half` documents these.
FOREIGN = {"struct.f16.html", "struct.bf16.html"}
WRITTEN_BY_HAND = {"struct.Attributes.html", "struct.Custom.html"}


@dataclass
class Function:
    name: str
    signature: str
    docs: str

    def has_example(self) -> bool:
        return "rust-example-rendered" in self.docs and "assert" in self.docs

    def lacks_errors(self) -> bool:
        returns_result = re.search(r"\)\s*-> Result<(?!.*\)\s*->)", self.signature, re.DOTALL)
        return returns_result is not None and not re.search(r'id="errors(-\d+)?"', self.docs)


@cache
def read(page: Path) -> str:
    return page.read_text(encoding="utf-8")


def own_part(page: Path) -> str:
    """What we wrote: the page without its sidebar and the implementations of other crates' traits."""
    main = read(page).split("<main>")[1]
    return re.split(r'<h2 id="(?:trait-|synthetic-|blanket-|foreign-|deref-|implementors)', main)[0]


def plain(markup: str) -> str:
    return html.unescape(re.sub(r"<[^>]+>", "", markup))


def functions(page: Path) -> Iterator[Function]:
    kind, name, _ = page.name.split(".")
    if kind == "fn":
        signature, _, docs = own_part(page).partition('<div class="docblock">')
        yield Function(name, plain(signature), docs)
    for method in re.split(r'<section id="(?:ty)?method\.', own_part(page))[1:]:
        signature, _, docs = method.partition("</section>")
        own_name = signature.partition('"')[0]
        yield Function(f"{name}::{own_name}", plain(signature), docs.partition('<section id="impl')[0])


def broken_links(page: Path) -> Iterator[str]:
    for link in re.findall(r'<a [^>]*href="(?!https://)([^"]+)"', own_part(page)):
        file, _, anchor = unquote(html.unescape(link)).partition("#")
        target = page.parent / file if file else page
        is_line = "/src/" in link
        if not target.is_file() or anchor and not is_line and f'id="{anchor}"' not in unquote(read(target)):
            yield f"{page}: the link to {link} is broken"


def main(folder: Path) -> int:
    # The other files only redirect from a private path.
    pages = [it for it in sorted(folder.rglob("*.html")) if "<main>" in read(it) and it.name not in FOREIGN]
    operators: list[Function] = []
    others: list[Function] = []
    for page in (it for it in pages if it.name.count(".") == 2):
        if page.parent.name != "op" or page.name in WRITTEN_BY_HAND:
            others += functions(page)
        elif page.name.startswith("fn."):
            operators += functions(page)

    faults = [fault for page in pages for fault in broken_links(page)]
    faults += [f"op::{it.name} has no example" for it in operators if not it.has_example()]
    faults += [f"{it.name} has no section on its errors" for it in others if it.lacks_errors()]
    bare = [it.name for it in others if not it.has_example()]
    if len(others) - len(bare) < LEAST_SHARE * len(others):
        faults.append(f"too many have no example: {', '.join(bare)}")
    print(*faults, sep="\n", end="\n" * bool(faults))
    print(f"{sum(map(Function.has_example, operators))} of {len(operators)} operators have an example")
    print(f"{len(others) - len(bare)} of {len(others)} other functions and methods have an example")
    return int(bool(faults))


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1])))
