"""Uses the pages of page.test as a reader would, in the folder that has them."""

from pathlib import Path

from browser import Browser
from models import HOSTILE


def visit_all(b):
    """Gives the names of the tabs."""
    names = b.texts("nav a")
    for i in range(len(names)):
        b.click("nav a", i)
        assert b.texts("nav a[aria-current]") == [names[i]] and b.texts("main")[0]
        assert not any(word in b.texts("main")[0] for word in ("undefined", "NaN", "[object"))
        assert b.ask("document.querySelectorAll('main img, main script').length") == 0
    assert not b.ask("window.broken") and not b.troubles(), b.troubles()
    return names


def background(b):
    colour = b.ask("getComputedStyle(document.body).backgroundColor")
    return "light" if int(colour[4:].split(",")[0]) > 128 else "dark"


def source(b):
    b.open("loops.html")
    lines = Path(__file__).with_name("loops.c").read_text().splitlines()
    assert b.texts(".line code") == lines
    at = next(i for i, line in enumerate(lines) if "sin(" in line)
    assert b.texts(".line .activity")[at] == "active"
    assert (b.texts(".line .marks")[at], b.texts(".line .bytes")[at]) == ("saved", "8 B")
    b.click(".line", at)
    assert "f64 (8 B) in each iteration" in b.texts(".reasons")[0]
    b.click("input[type=checkbox]")
    assert "#include <math.h>" not in b.texts(".line code")
    assert visit_all(b) == ["Source", "Passes"]
    b.click(".side tbody tr", b.texts(".side td:first-child").index("plan-saving"))
    assert any("cotan.tape_alloc" in text for text in b.texts(".ir ins"))


def looks(b):
    for scheme, other in (("light", "dark"), ("dark", "light")):
        b.prefer(scheme)
        b.open("loops.html")
        assert background(b) == scheme
        b.click("header button")
        assert background(b) == other
    b.resize(400, 800)
    assert b.ask("document.documentElement.scrollWidth <= innerWidth")
    b.resize(1280, 900)


def hostile_text(b):
    b.open("hostile.html")
    assert b.texts("h1") == ["<img src=x onerror=window.broken=1>.c"]
    first, second, long, _ = b.texts(".line code")
    assert HOSTILE in first and second.endswith("\ufffd\ufffd\ufffd \x1b[2J")
    assert long.endswith("\u00e9...")
    visit_all(b)


def model(b):
    b.open("net.html")
    assert b.texts(".line code")[0] == f"p0 = MatMul(x0, w0)  # {HOSTILE}"
    assert visit_all(b) == ["Source", "Kernels and memory", "GPU", "Passes"]
    b.click("nav a", 1)
    assert any("tensor<64x64xf32>, 16 KiB" in text for text in b.texts("svg .box"))
    b.click("a[href^='#gpu/']")
    assert b.texts("h2")[1:] == ["Software pipeline", "Registers and occupancy"]
    assert "steady state" in b.texts("svg text") and b.texts("svg polyline")
    b.click(".places a")
    assert b.texts(".line.chosen code")[0].startswith("p0 = MatMul")


def large_model(b):
    """Only what is on view is built, and a link still reaches the last line."""
    assert Path("deep.html").stat().st_size < 8 << 20
    b.open("deep.html")
    for i in range(len(b.texts("nav a"))):
        b.click("nav a", i)
        assert b.ask("document.querySelectorAll('*').length") < 10000
    b.ask("new Promise((done) => { onhashchange = () => done(); location.hash = 'source/0/1200' })")
    assert b.texts(".line.chosen code") == ["x400 = Tanh(s399)"]
    visit_all(b)


with Browser() as browser:
    for check in (source, looks, hostile_text, model, large_model):
        check(browser)
