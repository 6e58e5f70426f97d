/** How many elements of a list have the same value as an earlier one. */
export function duplicates(list) {
  let count = 0;
  for (let i = 0; i < list.length; i++) {
    let seen = false;
    for (let j = 0; j < list.length; j++) {
      if (j !== i && list[j] === list[i] && j < i) seen = true;
    }
    if (seen) count++;
  }
  return count;
}
