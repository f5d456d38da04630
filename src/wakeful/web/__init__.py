"""The task centre: pages, a JSON API and webhooks. `wakeful.web.app` puts them together."""
