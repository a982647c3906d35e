export interface UserTables {
  users: {
    name: string;
    password_hash: string;
    roles: string[];
    datasources: string[] | null;
    changed_at: Date;
  };
}
