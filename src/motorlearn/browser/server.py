"""Serve the page, and the results that it has saved."""

import secrets
import socket
import threading
import webbrowser
from pathlib import Path

import uvicorn
from fastapi import FastAPI, HTTPException
from fastapi.responses import FileResponse
from nicegui import app, ui

from motorlearn.browser import job
from motorlearn.browser.folder import Folder
from motorlearn.browser.guard import HOST, Guard
from motorlearn.browser.views.layout import page
from motorlearn.errors import InputError

# A laptop that sleeps loses its connection. After this many seconds the tab opens its study anew.
PATIENCE = 60.0


def serve(folder: Folder, browser: bool) -> None:
    listener = socket.create_server((HOST, 0))
    outer = FastAPI(openapi_url=None)
    guard = Guard(outer, listener.getsockname()[1], secrets.token_urlsafe(24))

    @ui.page("/")
    def whole_page() -> None:
        page(folder)

    @app.get("/results/{name:path}")
    def result(name: str) -> FileResponse:
        # Whatever a file holds, it runs no script with the page's rights.
        headers = {
            "Content-Security-Policy": "sandbox allow-downloads",
            "Cache-Control": "no-store",
        }
        return FileResponse(_result(folder, name), headers=headers)

    ui.run_with(
        outer,
        mount_path=f"/{guard.key}",
        title="motorlearn",
        language="en-US",
        reconnect_timeout=PATIENCE,
        binding_refresh_interval=None,
        gzip_middleware_factory=None,
        show_welcome_message=False,
    )
    app.on_shutdown(job.stop_all)
    print(
        f"The page for {folder.root} is at\n\n{guard.address}\n\nStop it with Ctrl-C.", flush=True
    )
    if browser:  # some browsers return only when they are closed
        threading.Thread(target=webbrowser.open, args=[guard.address], daemon=True).start()
    config = uvicorn.Config(
        guard,
        log_level="warning",
        proxy_headers=False,
        ws_per_message_deflate=False,
        timeout_graceful_shutdown=1,
    )
    with listener:
        uvicorn.Server(config).run([listener])


def _result(folder: Folder, name: str) -> Path:
    try:
        file = folder.inside(name)
    except InputError:
        raise HTTPException(404) from None
    if not (file.is_file() and folder.results.intersection(file.parents)):
        raise HTTPException(404)
    return file
