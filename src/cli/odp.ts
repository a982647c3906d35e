#!/usr/bin/env node
import { Command } from "commander";
import { serveCommand } from "./serve.ts";

await new Command("odp")
  .description("Operational Data Provisioning without an SAP system")
  .addCommand(serveCommand())
  .parseAsync();
