"""The commands that start the server."""

from typing import Annotated

import typer

from firststrike.web.memory import return_memory_promptly

Host = Annotated[str, typer.Option(help="Any address but loopback needs FIRSTSTRIKE_ADMIN_TOKEN.")]
Port = Annotated[int, typer.Option(min=0, max=65535, help="0 picks a free port.")]


def serve(host: Host = "127.0.0.1", port: Port = 8000) -> None:
    """Serve the dashboard and take events."""
    return_memory_promptly()
    from firststrike.config import load_config
    from firststrike.web.server import listen, run

    config = load_config()
    run(config, listen(config, host, port))


def demo(host: Host = "127.0.0.1", port: Port = 8000) -> None:
    """Serve the dashboard with a simulated study, and a playground to type into."""
    return_memory_promptly()
    from firststrike.cli import opening
    from firststrike.config import load_config
    from firststrike.demo.seed import seed
    from firststrike.web.server import listen, run

    config = load_config()
    listener = listen(config, host, port)
    with opening.database() as database:
        study = seed(database)
    run(config, listener, demo_slug=study.slug)
