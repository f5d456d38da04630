"""How wakeful's costs grow with the store and with the work."""
