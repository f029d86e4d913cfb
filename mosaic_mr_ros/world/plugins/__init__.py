"""The plugins that ship with the simulator. setup.py lists their entry points."""
