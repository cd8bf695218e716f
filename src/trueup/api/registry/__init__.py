"""Apicurio Registry's API, version 3. Each route reads a request, calls one service and renders a reply."""
