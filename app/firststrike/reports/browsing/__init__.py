"""Single interactions and events, as the pages list them."""
