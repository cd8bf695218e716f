"""The second reconciler: from the workspace to the registries and DataQ servers that teams already run."""
