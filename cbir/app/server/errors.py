"""Every failure as JSON with a message of one line."""

from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException
from starlette.responses import JSONResponse

from cbir.app.server.replies import Failure
from cbir.errors import CbirError
from cbir.progress import printable
from cbir.store.searches import NoSuchSearch, StaleSearch

STATUSES = {NoSuchSearch: 404, StaleSearch: 409}


def refusal(status: int, message: str) -> JSONResponse:
    return JSONResponse(Failure(error=printable(message)).model_dump(), status)


def explain_errors(app: FastAPI) -> None:
    @app.exception_handler(CbirError)
    async def mistaken(_: Request, error: CbirError) -> JSONResponse:
        return refusal(STATUSES.get(type(error), 400), str(error))

    @app.exception_handler(HTTPException)
    async def refused(_: Request, error: HTTPException) -> JSONResponse:
        return refusal(error.status_code, error.detail)

    @app.exception_handler(RequestValidationError)
    async def malformed(_: Request, error: RequestValidationError) -> JSONResponse:
        first = error.errors()[0]
        return refusal(422, f"{'.'.join(map(str, first['loc']))[:100]}: {first['msg']}")

    @app.exception_handler(Exception)
    async def failed(_: Request, error: Exception) -> JSONResponse:
        return refusal(500, f"the server failed with {type(error).__name__}; its log says more")
