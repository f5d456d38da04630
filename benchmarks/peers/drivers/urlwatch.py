"""urlwatch, as its command runs it, less the start of Python and the reading of its job file.

It has its fastest filter from HTML to text, and its ten threads, which are not a setting.
"""

import io
import json
from contextlib import redirect_stdout

from urlwatch.config import CommandConfig
from urlwatch.main import Urlwatch
from urlwatch.storage import CacheMiniDBStorage, UrlsYaml, YamlConfigStorage

from benchmarks.peers.drivers import Base


class Driver(Base):
    def watch(self, urls: list[str]) -> None:
        jobs = (json.dumps({"url": url, "filter": [{"html2text": "re"}]}) for url in urls)
        (self.folder / "urls.yaml").write_text("\n---\n".join(jobs))
        files = [str(self.folder / name) for name in ("c.yaml", "urls.yaml", "hooks.py", "cache")]
        config = CommandConfig([], "urlwatch", str(self.folder), "", *files, False)
        stores = YamlConfigStorage(files[0]), CacheMiniDBStorage(files[3]), UrlsYaml(files[1])
        self._watcher = Urlwatch(config, *stores)
        self.look()

    def look(self) -> str:
        self._watcher.report.job_states.clear()
        with redirect_stdout(io.StringIO()) as printed:
            self._watcher.run_jobs()
            self._watcher.report.finish()
        return printed.getvalue()
