"""One module per source of networks. Frameworks are imported late, so that checking works without them."""
