from typing import Annotated

import typer

Host = Annotated[str, typer.Option(help="Any address but loopback needs FIRSTSTRIKE_ADMIN_TOKEN.")]
Port = Annotated[int, typer.Option(min=0, max=65535, help="0 picks a free port.")]


def serve(host: Host = "127.0.0.1", port: Port = 8000) -> None:
    """Serve the dashboard and take events."""
    from firststrike.config import load_config
    from firststrike.web.server import listen, run

    config = load_config()
    run(config, listen(config, host, port))
