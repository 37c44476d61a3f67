"""The Flask app: the HTTP API, the Greenhouse protocol and the pages."""
