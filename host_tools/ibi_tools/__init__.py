"""Host tools: key centre, verifier, provisioning, building and measuring."""
