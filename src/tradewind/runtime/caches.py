"""Where downloads, checkpoints and compiled code are kept between runs."""

import os
from pathlib import Path

import platformdirs


def cache_folder() -> Path:
    return Path(os.environ.get("TRADEWIND_CACHE") or platformdirs.user_cache_dir("tradewind"))


def keep_compiled_code() -> None:
    """Gives JAX a cache on disk, unless the user has chosen one."""
    import jax

    folder = cache_folder() / "compiled"
    if jax.config.values["jax_compilation_cache_dir"] is not None:
        return
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError:
        return
    jax.config.update("jax_compilation_cache_dir", str(folder))
    jax.config.update("jax_persistent_cache_min_compile_time_secs", 0.05)
