/** `text` as one word of a POSIX shell. It is left bare if it is all of the characters that the caller knows to be `plain`. */
export function shellWord(text: string, plain = /^[\w./-]+$/): string {
  return plain.test(text) ? text : `'${text.replaceAll("'", "'\\''")}'`;
}
