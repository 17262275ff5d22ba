"""One file for each kind of service, behind `tagloop_connector.port.Service`."""
