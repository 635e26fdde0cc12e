"""The loopback server that plays a provider, or watches the traffic to one."""
