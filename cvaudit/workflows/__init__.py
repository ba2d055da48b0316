"""One module for each way in: objects, tables, a project and a run. They only wire the rest."""
