"""Send each archive a few small queries, and report whether its replies are as expected."""

import argparse
import threading
import time

_SERVICES = (
    "skyserver, irsa, esa, vizier, xmatch, eso, datalab, legacy, des, panstarrs, mast, sesame"
)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Declare the command's arguments."""
    parser.epilog = (
        "This checks that the expected columns have values, and that a match to a cone's positions "
        "finds the same sources. The exit status is 1 if any service fails."
    )
    add = parser.add_argument
    add("services", nargs="*", metavar="SERVICE", help=f"any of {_SERVICES} (default: all)")
    add(
        "--url",
        nargs=2,
        action="append",
        default=[],
        metavar=("SERVICE", "URL"),
        help="check a mirror; other services are then checked only if they are named",
    )
    add("--timeout", type=float, default=55, metavar="SECONDS", help="for all checks (default: 55)")


def run(arguments: argparse.Namespace) -> None:
    """Check the services side by side, and fail if any of them does."""
    from ...archives._checks import CHECKS
    from ...archives._regions import choose

    if not 0 < arguments.timeout <= 3600:
        raise ValueError(f"--timeout must be above 0 and up to 3600, not {arguments.timeout:g}.")
    urls: dict[str, str | None] = {choose("SERVICE", s, CHECKS): None for s in arguments.services}
    urls |= {choose("SERVICE", name, CHECKS): url for name, url in arguments.url}
    urls = urls or dict.fromkeys(CHECKS)
    outcomes = dict.fromkeys(urls, ("FAILED", f"Not finished after {arguments.timeout:g} s."))

    def check(name: str) -> None:
        try:
            outcomes[name] = "ok", CHECKS[name](url=urls[name])
        except Exception as error:  # Whatever a service sends, it gets its line.
            outcomes[name] = "FAILED", " ".join(str(error).split()) or type(error).__name__

    # Daemons, so that a service which never answers cannot keep the command from ending.
    threads = [threading.Thread(target=check, args=[name], daemon=True) for name in urls]
    deadline = time.monotonic() + arguments.timeout
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join(max(deadline - time.monotonic(), 0))
    final = dict(outcomes)
    for name, (verdict, details) in final.items():
        print(f"{name:10} {verdict:7} {details}")
    if failed := [name for name, (verdict, _) in final.items() if verdict != "ok"]:
        raise OSError(f"{len(failed)} of {len(final)} services failed: {', '.join(failed)}.")
