/** Dollars for a million tokens. */
export type Price = {
  input: number;
  output: number;
};

/** Nothing, where the price is unknown. */
export function dollars(price: Price | undefined, input: number, output: number): number {
  return (input * (price?.input ?? 0) + output * (price?.output ?? 0)) / 1e6;
}
