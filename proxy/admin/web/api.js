// The admin API, and the token that this tab calls it with.

const TOKEN_KEY = "amrmproxy.token";
const TIMEOUT_MS = 8000;
const SLOW_TIMEOUT_MS = 60000;

const UNREACHABLE = 0;
const UNAVAILABLE = 503;
export const CONFLICT = 409;

/** A failed call. Its status is HTTP's, or UNREACHABLE. */
export class ApiError extends Error {
  /**
   * @param {number} status
   * @param {string} message
   */
  constructor(status, message) {
    super(message);
    this.status = status;
    this.isUnreachable = status === UNREACHABLE;
    /** The answer to a change may be lost after the store has taken it. */
    this.mayHaveHappened = status === UNREACHABLE || status === UNAVAILABLE;
  }
}

export const token = {
  get: () => sessionStorage.getItem(TOKEN_KEY),
  set: (value) => sessionStorage.setItem(TOKEN_KEY, value),
  forget: () => sessionStorage.removeItem(TOKEN_KEY),
};

async function exchange(path, request, timeout) {
  const headers = { Authorization: `Bearer ${token.get()}` };
  const signal = AbortSignal.timeout(timeout);
  let response, answer;
  try {
    response = await fetch(`v1/${path}`, { ...request, headers, signal, cache: "no-store" });
    answer = await response.json();
  } catch {
    throw new ApiError(UNREACHABLE, "The daemon is unreachable.");
  }
  if (!response.ok) throw new ApiError(response.status, answer.error.replace(/\.?$/, "."));
  return answer;
}

/**
 * Reads what the daemon knows by itself. Throws an ApiError.
 * @type {(path: string) => Promise<any>}
 */
export const get = (path) => exchange(path, {}, TIMEOUT_MS);

/**
 * A call that may have to wait for the store or the RMs. Throws an ApiError.
 * @type {(method: string, path: string, body?: object) => Promise<any>}
 */
export const call = (method, path, body) =>
  exchange(path, { method, body: JSON.stringify(body) }, SLOW_TIMEOUT_MS);
