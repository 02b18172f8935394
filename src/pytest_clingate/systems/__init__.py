"""Where predictions come from: columns, tables, keyword rules, model files and callables."""
