"""Apicurio Registry's API v3, which trueup itself serves too."""
