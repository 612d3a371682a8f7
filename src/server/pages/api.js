// Calls to the station's HTTP interface.

const TIMEOUT_MS = 60_000;

export class ApiError extends Error {
  constructor(status, body) {
    super(body.error.message);
    this.status = status; // 0 if the station did not answer
    this.code = body.error.code;
    this.body = body;
  }
}

// Returns the answer's JSON, or throws an ApiError.
export async function call(token, method, path, { query = {}, body, timeout = TIMEOUT_MS } = {}) {
  const parameters = new URLSearchParams(Object.entries(query).filter(([, value]) => value != null));
  const headers = token ? { Authorization: `Bearer ${token}` } : {};
  let response, answer;
  try {
    response = await fetch(`${path}?${parameters}`, { method, headers, body, signal: AbortSignal.timeout(timeout) });
    answer = await response.json();
  } catch {
    throw new ApiError(0, { error: { code: "offline", message: "the station does not answer" } });
  }
  if (!response.ok) throw new ApiError(response.status, answer);
  return answer;
}

// A token may come after "#" in the address, which no server sees. It is taken out of the address at once.
export function takeTokenFromAddress() {
  const token = decodeURIComponent(location.hash.slice(1));
  if (token) history.replaceState(null, "", location.pathname);
  return token;
}

export const sleep = (ms) => new Promise((resolve) => setTimeout(resolve, ms));
