"""The lines of the printed table."""

OURS = "{:12} {:>3} {:>5} {:>5} {:>7} {:>5} {:>8} {:>8} {:>7} {:6}"
STOCK = " | {:>12} {:>8} {}"


def heading(with_stock):
    counts = "real", "found", "doubled", "rows", "requests"
    line = OURS.format("site", "run", *counts, "per real", "seconds", "result")
    return line + STOCK.format("stock: found", "requests", "ended by itself") * with_stock


def row(name, run, ours, stock):
    """One run, with the reasons for a failure under it."""
    counts = ours.real, ours.found, ours.doubled, ours.rows, ours.requests
    costs = f"{ours.requests / ours.real:.2f}", f"{ours.seconds:.1f}"
    line = OURS.format(name, run, *counts, *costs, "FAIL" if ours.faults else "ok")
    if stock:
        ended = f"no, {stock.cut_short}" if stock.cut_short else "yes"
        line += STOCK.format(stock.found, stock.requests, ended)
    return "\n    ".join([line.rstrip(), *ours.faults])
