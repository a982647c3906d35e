/** A refusal that the monitor makes itself, or has put into its own words. */
export class UserError extends Error {
  readonly title: string;

  constructor(title: string, message: string) {
    super(message);
    this.title = title;
  }
}
