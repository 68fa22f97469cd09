// Classifies the names of variables, fields and columns.

const SECRET_WORD =
  /pass(?:word|wd|phrase|code)|secret(?!ar)|token(?!s|iz)|credential|(?:api|access|private|signing|encryption|master|license|account|auth|client) ?key|\b(?:pass|pwd|pw|pat|salt)$|\w (?:key|dsn)$/;

/** A last word that makes the name denote a property of a secret, as in `TOKEN_TTL_SECONDS` or `PASSWORD_FILE`. */
const PROPERTY_SUFFIX =
  /[_.-](?:ttl|timeout|expiry|expires?(?:_in|_at)?|prefix|expiration|lifetime|age|interval|ms|sec(?:ond)?s|minutes|hours|days|count|limit|budget|size|len(?:gth)?|rounds|file|path|dir|name|header|type|algorithm|endpoint|issuer|audience|enabled|required|policy|provider|helper|arn|ref)$|token_ur[il]$|(?:primary|foreign|sort|partition|cache)_key$/i;

/** A cheap prefilter for text that may contain a secret's name. */
export const hasSecretKeyword = (text: string): boolean => /pass(?!ed|ing)|pw|secret|token|credential|key/i.test(text);

export const isSecretPropertyName = (name: string): boolean => PROPERTY_SUFFIX.test(name);

/** Returns true if `name`, in any naming convention, labels a secret: `DB_PASSWORD`, `/prod/db/pass` or `Api key`. */
export function isSecretName(name: string): boolean {
  const words =
    name
      .replaceAll(/(?<=[a-z\d])(?=[A-Z])/g, ' ')
      .toLowerCase()
      .match(/[a-z\d]+/g) ?? [];
  return SECRET_WORD.test(words.join(' ')) && !isSecretPropertyName(words.join('_'));
}
