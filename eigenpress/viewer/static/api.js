// Requests to the service, with the key of this tab.

const KEY = "eigenpress-key";

export class ApiError extends Error {
  /** `status` is 0 where no answer came. */
  constructor(message, status, retrySeconds = 0) {
    super(message);
    Object.assign(this, { status, retrySeconds });
  }
}

export const apiKey = () => sessionStorage.getItem(KEY) ?? "";

/** Pictures and links cannot carry the key, so the service gives them a cookie that can only read. */
export async function useKey(key) {
  sessionStorage.setItem(KEY, key);
  await request("session", { method: key ? "POST" : "DELETE" });
}

// Relative, so that the page also works under a proxy's path.
export const urlOf = (path) => `v1/${path}`;

export async function request(path, { headers = {}, ...options } = {}) {
  if (apiKey()) headers = { ...headers, Authorization: `Bearer ${apiKey()}` };
  const response = await fetch(urlOf(path), { headers, ...options }).catch((error) => {
    throw options.signal?.aborted ? error : new ApiError("The service cannot be reached.", 0);
  });
  if (response.ok) return response;
  if (response.status === 401) dispatchEvent(new Event("key-needed"));
  const problem = await response.json().catch(() => ({}));
  const message = problem.detail ?? `The service answered ${response.status}.`;
  throw new ApiError(message, response.status, Number(response.headers.get("Retry-After")));
}

export const json = async (path, options) => (await request(path, options)).json();

export function pause(seconds, signal) {
  return new Promise((resolve) => setTimeout(resolve, 1000 * seconds)).then(() =>
    signal?.throwIfAborted(),
  );
}
