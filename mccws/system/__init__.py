"""Operating system support: text files, atomic writes, YAML configs, the cache directory, threads and forks."""
