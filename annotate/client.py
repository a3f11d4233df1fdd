"""The calls to a Label Studio server. Its faults become errors that name the remedy."""

import json
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple
from urllib.parse import urlsplit

import httpx
from label_studio_sdk import LabelStudio
from label_studio_sdk.core.api_error import ApiError

from annotate.exports import ExportedTask
from annotate.screen.config import instructions, labelling_config
from annotate.screen.panes import TASK_KEY
from annotate.vocabulary import MODEL_VERSION, SCREEN
from schemas.errors import InputError, ServiceError, log

_TIMEOUT = 600
_LOOPBACK = ("127.0.0.1", "localhost", "::1")
_TITLE_CHARS = 50
_ID_PAGE = 1000
_TASK_FIELDS = (
    *("id", "project", "data", "created_at", "updated_at", "draft_exists", "annotations"),
    *("result", "completed_by", "updated_by", "was_cancelled", "lead_time"),  # Of each annotation.
)
_HIDDEN = (
    *(
        "data.banner",
        "data.side",
        "data.reading",
        f"data.{TASK_KEY}",
        "inner_id",
        "file_upload",
        "storage_filename",
    ),
    *("annotations_results", "annotations_ids", "created_at", "updated_at", "avg_lead_time"),
    *("total_predictions", "predictions_score", "predictions_model_versions", "predictions_results"),
)


class ServerProject(NamedTuple):
    id: int
    created_at: str
    description: str


def clean_url(url: str) -> str:
    """The server's root, also from the address of one of its pages."""
    try:
        parts = urlsplit(url.strip())
        usable = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        usable = False
    if not usable or parts.username:
        raise InputError("--url must look like https://label-studio.example.org, with no user name in it.")
    return f"{parts.scheme}://{parts.netloc}{parts.path.split('/projects')[0].rstrip('/')}"


class Server:
    def __init__(self, url: str, token: str) -> None:
        self.url = url
        if not token.isascii() or not token.isprintable():
            raise InputError("The token contains characters that a token cannot have. Copy it again.")
        # A proxy of the user's cannot reach this machine's loopback, and must not see the token.
        self._proxied = urlsplit(url).hostname not in _LOOPBACK
        self._http = httpx.Client(timeout=_TIMEOUT, trust_env=self._proxied, follow_redirects=True)
        with self._asking("sign in"):
            self.sdk = LabelStudio(
                base_url=f"{url}/", api_key=token, httpx_client=self._http, timeout=_TIMEOUT
            )
            self.user: int = self.sdk.users.whoami().id  # A wrong token fails here.

    def close(self) -> None:
        self._http.close()

    @contextmanager
    def _asking(self, what: str) -> Iterator[None]:
        """An `ApiError` is never chained or printed: its text holds a login cookie."""
        failed = f"Could not {what} at {self.url}"
        try:
            yield
        except ApiError as error:
            raise ServiceError(f"{failed}: {_refusal(error.status_code)}") from None
        except httpx.HTTPError as error:
            raise ServiceError(
                f"{failed}: no answer ({type(error).__name__}). Check that the server is running, and run "
                "the command again: it continues where it stopped."
            ) from None
        except (ValueError, AttributeError, TypeError, KeyError):
            raise ServiceError(f"{failed}: the reply is not Label Studio's. Check the URL.") from None

    def queue_link(self, project: int) -> str:
        """A link to one task would often open it without its pre-label."""
        return f"{self.url}/projects/{project}/data?labeling=1"

    def projects(self) -> list[ServerProject]:
        with self._asking("list the projects"):
            listed = self.sdk.projects.list(page_size=100, include="id,created_at,description")
            return [ServerProject(p.id, str(p.created_at), p.description or "") for p in listed]

    def create_project(self, title: str, description: str) -> ServerProject:
        # Whoever starts from Label All Tasks gets the same order as from the queue's link.
        settings = {"sampling": "Uncertainty sampling"}
        with self._asking("create a project"):
            made = self.sdk.projects.create(
                title=title[:_TITLE_CHARS],
                description=description,
                label_config=labelling_config(),
                expert_instruction=instructions(),
                show_instruction=False,
                show_collab_predictions=True,
                model_version=MODEL_VERSION,
                request_options={"max_retries": 0, "additional_body_parameters": settings},
            )
            return ServerProject(made.id, str(made.created_at), description)

    def update_screen(self, project: int) -> None:
        """Gives a project made by 0.1.0 the current config and instructions. Its tasks and drafts stay."""
        with self._asking("update a project's screen"):
            if f'name="{SCREEN}"' not in (self.sdk.projects.get(project).label_config or ""):
                self.sdk.projects.update(
                    project, label_config=labelling_config(), expert_instruction=instructions()
                )
                log.warning(
                    "Project %s now has the current screen and labelling guide. The guide now keeps easy "
                    "steps on the path, which the guide of 0.1.0 let people skip. Ask the project's "
                    "annotator to read it again.",
                    project,
                )

    def arrange(self, project: int) -> None:
        """The queue follows the first tab of the task list. By score, a returned task comes next."""
        tab = {
            "title": "Tasks",
            "ordering": ["tasks:predictions_score"],
            "hiddenColumns": {
                place: [f"tasks:{name}" for name in _HIDDEN] for place in ("explore", "labeling")
            },
        }
        with self._asking("arrange a project"):
            if not self.sdk.views.list(project=project):
                self.sdk.views.create(
                    project=project, request_options={"additional_body_parameters": {"data": tab}}
                )

    def users(self) -> dict[str, int]:
        with self._asking("list the accounts"):
            return {user.email.lower(): user.id for user in self.sdk.users.list()}

    def sign_up(self, email: str, password: str) -> None:
        """Through the form, since an account made through the API cannot log in."""
        with (
            self._asking(f"make an account for {email}"),
            httpx.Client(timeout=_TIMEOUT, trust_env=self._proxied) as browser,
        ):
            headers = self.sdk._client_wrapper.get_headers()  # The SDK has no call that reads the invitation.
            invitation = self._http.get(f"{self.url}/api/invite", headers=headers).json().get("token")
            form = f"{self.url}/user/signup/?token={invitation}"
            csrf = browser.get(form).cookies.get("csrftoken", "")
            fields = {"email": email, "password": password, "csrfmiddlewaretoken": csrf}
            made = browser.post(form, data=fields, headers={"Referer": form}).is_redirect
        if not made or email not in self.users():
            raise ServiceError(
                f"{self.url} refused to make an account for {email}. Have the person sign up there, and "
                "give their e-mail address as --annotator."
            )

    def task_ids(self, project: int) -> list[int]:
        with self._asking("list the tasks"):
            listed = self.sdk.tasks.list(
                project=project, page_size=_ID_PAGE, include="id", fields="task_only"
            )
            return sorted(task.id for task in listed)

    def import_tasks(self, project: int, payloads: Sequence[dict[str, Any]]) -> list[int]:
        """The new tasks' ids, or none where the server imports in the background."""
        with self._asking("import tasks"):
            # Sending a batch again would duplicate it.
            reply = self.sdk.projects.import_tasks(
                project, request=payloads, return_task_ids=True, request_options={"max_retries": 0}
            )
            return list(getattr(reply, "task_ids", None) or ())

    def read_tasks(self, project: int, ids: Sequence[int]) -> list[ExportedTask]:
        """From the list of tasks, since the server keeps a copy of every export on its disk permanently."""
        query = {
            "project": str(project),
            "query": json.dumps({"selectedItems": {"all": False, "included": list(ids)}}),
            "fields": "all",
            "include": ",".join(_TASK_FIELDS),
            "resolve_uri": "false",
            "page_size": str(len(ids)),
        }
        tasks: list[dict[str, Any]] = []
        with self._asking("read tasks"):
            # The SDK would build a model of every mark. A server may also give shorter pages than asked.
            for page in range(1, len(ids) + 1):
                reply = self._http.get(
                    f"{self.url}/api/tasks/",
                    params=query | {"page": str(page)},
                    headers=self.sdk._client_wrapper.get_headers(),
                )
                if not reply.is_success:
                    raise ApiError(status_code=reply.status_code)
                listed = reply.json()
                tasks += listed["tasks"]
                if len(tasks) >= listed["total"]:
                    break
            # A reply that lacks these must not pass for tasks that nobody has worked on.
            if not all({"annotations", "draft_exists"} <= task.keys() for task in tasks):
                raise KeyError("annotations")
            return [ExportedTask.model_validate(task) for task in sorted(tasks, key=lambda task: task["id"])]

    def export_tasks(self, project: int, ids: Sequence[int]) -> bytes:
        """A JSON export. Only an export contains everyone's drafts."""
        with self._asking("export tasks"):
            # The SDK's own `ids` goes under a name that the server ignores.
            chunks = self.sdk.projects.exports.download_sync(
                project,
                export_type="JSON",
                download_all_tasks=True,
                download_resources=False,
                request_options={"additional_query_parameters": {"ids[]": list(ids)}},
            )
            return b"".join(chunks)

    def delete_task(self, task: int) -> None:
        with self._asking("withdraw a task"):
            self.sdk.tasks.delete(str(task))


def _refusal(status: int | None) -> str:
    if status == 401:
        return (
            "the token was refused or has expired. Copy a personal or legacy token from Account & Settings "
            "into LABEL_STUDIO_API_KEY."
        )
    if status == 403:
        return "the token's account is not allowed to do that. Use an administrator's token."
    if status in (200, 404):
        return "Label Studio's API is not there, or the project has just been deleted. Check the URL."
    return f"the server answered {status}. See its log, and run the command again: nothing is lost."
