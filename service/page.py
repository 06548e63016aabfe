"""The page and its files. They hold no job data, so they need no key."""

from fastapi import APIRouter, HTTPException, Response

from eigenpress.viewer.assets import BASE_POLICY, assets, media_type_of

router = APIRouter(include_in_schema=False)

_HEADERS = {
    "Content-Security-Policy": (
        f"{BASE_POLICY}; script-src 'self'; style-src 'self'; connect-src 'self'; "
        "img-src 'self' data: blob:; frame-ancestors 'none'"
    ),
    "Cache-Control": "no-cache",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
}


@router.get("/")
async def page() -> Response:
    return await static_file("index.html")


@router.get("/static/{name}")
async def static_file(name: str) -> Response:
    if name not in assets():
        raise HTTPException(404, "The page has no such file.")
    return Response(assets()[name], media_type=media_type_of(name), headers=_HEADERS)
