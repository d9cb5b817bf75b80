import com.sun.source.util.JavacTask;
import com.sun.source.util.Trees;
import java.io.File;
import java.io.IOException;
import java.io.Writer;
import java.nio.charset.StandardCharsets;
import java.nio.file.FileSystems;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import javax.lang.model.element.Element;
import javax.lang.model.element.ElementKind;
import javax.lang.model.element.ExecutableElement;
import javax.lang.model.element.Modifier;
import javax.lang.model.element.NestingKind;
import javax.lang.model.element.TypeElement;
import javax.lang.model.type.ArrayType;
import javax.lang.model.type.DeclaredType;
import javax.lang.model.type.TypeMirror;
import javax.lang.model.util.ElementFilter;
import javax.tools.ForwardingJavaFileManager;
import javax.tools.JavaFileObject;
import javax.tools.StandardJavaFileManager;
import javax.tools.StandardLocation;
import javax.tools.ToolProvider;

/**
 * The fields and methods that source code declares, from one javac that reads files as they are needed and compiles
 * no bodies. The arguments are the source path and the class path.
 *
 * A request is the class that names the source file, the top-level class, and the simple names of nested ones. A
 * reply is the name of a type that javac could not find, or nothing, and then each member's name, descriptor and flags.
 */
final class Declarations extends Server {
    private static final Map<Modifier, Integer> FLAGS = Map.of(
        Modifier.PUBLIC, 0x1, Modifier.PRIVATE, 0x2, Modifier.PROTECTED, 0x4, Modifier.STATIC, 0x8, Modifier.FINAL, 0x10,
        Modifier.SYNCHRONIZED, 0x20, Modifier.VOLATILE, 0x40, Modifier.TRANSIENT, 0x80, Modifier.NATIVE, 0x100,
        Modifier.ABSTRACT, 0x400);
    private static final int VARARGS = 0x80, ENUM = 0x4000;

    private final JavacTask task;
    private String unknownType;

    public static void main(String[] arguments) throws IOException {
        new Declarations(paths(arguments[0]), paths(arguments[1])).serve();
    }

    private static List<Path> paths(String joined) {
        return Arrays.stream(joined.split(File.pathSeparator)).filter(part -> !part.isEmpty()).map(Path::of).toList();
    }

    private Declarations(List<Path> sources, List<Path> libraries) throws IOException {
        var compiler = ToolProvider.getSystemJavaCompiler();
        var files = compiler.getStandardFileManager(ignored -> {}, Locale.ROOT, StandardCharsets.UTF_8);
        List<String> options = new ArrayList<>(List.of("-proc:none", "-Xprefer:source"));
        Path first = sources.get(0);
        Path root = Files.isDirectory(first) ? first : FileSystems.newFileSystem(first).getPath("/");
        if (Files.exists(root.resolve("java.base/module-info.java"))) {
            List<String> modules = new ArrayList<>();
            try (var folders = Files.newDirectoryStream(root, folder -> Files.exists(folder.resolve("module-info.java")))) {
                for (Path folder : folders) {
                    String module = folder.getFileName().toString();
                    modules.add(module);
                    files.setLocationForModule(StandardLocation.MODULE_SOURCE_PATH, module, List.of(folder));
                }
            }
            // javac wants to know where classes would go, though none is written.
            files.setLocationFromPaths(StandardLocation.CLASS_OUTPUT, List.of(root));
            options.addAll(List.of("--system", "none", "--add-modules", String.join(",", modules)));
        } else {
            files.setLocationFromPaths(StandardLocation.SOURCE_PATH, sources);
            files.setLocationFromPaths(StandardLocation.CLASS_PATH, libraries);
        }
        task = (JavacTask) compiler.getTask(Writer.nullWriter(), withoutModule(files), ignored -> {}, options, null, null);
    }

    /** A library's module-info.java would have javac look for its dependencies on a module path. */
    private static ForwardingJavaFileManager<?> withoutModule(StandardJavaFileManager files) {
        return new ForwardingJavaFileManager<>(files) {
            @Override
            public JavaFileObject getJavaFileForInput(Location location, String name, JavaFileObject.Kind kind) throws IOException {
                boolean hidden = location == StandardLocation.SOURCE_PATH && name.equals("module-info");
                return hidden ? null : super.getJavaFileForInput(location, name, kind);
            }
        };
    }

    @Override
    synchronized List<byte[]> answer(List<byte[]> request) throws Refusal {
        TypeElement type = find(request.stream().map(Server::text).toList());
        unknownType = "";
        List<byte[]> reply = new ArrayList<>();
        for (Element member : type.getEnclosedElements()) {
            int flags = member.getModifiers().stream().mapToInt(modifier -> FLAGS.getOrDefault(modifier, 0)).sum();
            String descriptor;
            if (member.getKind().isField()) {
                descriptor = descriptor(member.asType());
                flags |= member.getKind() == ElementKind.ENUM_CONSTANT ? ENUM : 0;
            } else if (member.getKind() == ElementKind.METHOD || member.getKind() == ElementKind.CONSTRUCTOR) {
                descriptor = descriptor(type, (ExecutableElement) member);
                flags |= ((ExecutableElement) member).isVarArgs() ? VARARGS : 0;
            } else {
                continue;
            }
            reply.addAll(List.of(bytes(member.getSimpleName().toString()), bytes(descriptor), bytes("" + flags)));
        }
        reply.add(0, bytes(unknownType));
        return reply;
    }

    private TypeElement find(List<String> names) throws Refusal {
        // Looking up the first name reads the file, and with it any other class in there.
        task.getElements().getTypeElement(names.get(0));
        TypeElement type = task.getElements().getTypeElement(names.get(1));
        // An answer from a class file on the class path would agree with that class file.
        if (type == null || Trees.instance(task).getTree(type) == null) {
            throw new Refusal("the sources have no such class");
        }
        for (String name : names.subList(2, names.size())) {
            type = ElementFilter.typesIn(type.getEnclosedElements()).stream()
                .filter(nested -> nested.getSimpleName().contentEquals(name))
                .findFirst()
                .orElseThrow(() -> new Refusal("the sources have no such nested class"));
        }
        return type;
    }

    private String descriptor(TypeElement owner, ExecutableElement method) {
        StringBuilder text = new StringBuilder("(");
        // A constructor's descriptor starts with the parameters that the compiler adds.
        if (method.getKind() == ElementKind.CONSTRUCTOR) {
            if (owner.getKind() == ElementKind.ENUM) {
                text.append("Ljava/lang/String;I");
            } else if (owner.getNestingKind() == NestingKind.MEMBER && !owner.getModifiers().contains(Modifier.STATIC)) {
                text.append(descriptor(owner.getEnclosingElement().asType()));
            }
        }
        method.getParameters().forEach(parameter -> text.append(descriptor(parameter.asType())));
        return text.append(')').append(descriptor(method.getReturnType())).toString();
    }

    private String descriptor(TypeMirror generic) {
        TypeMirror type = task.getTypes().erasure(generic);
        return switch (type.getKind()) {
            case BOOLEAN -> "Z";
            case LONG -> "J";
            case BYTE, CHAR, DOUBLE, FLOAT, INT, SHORT, VOID -> type.getKind().name().substring(0, 1);
            case ARRAY -> "[" + descriptor(((ArrayType) type).getComponentType());
            case DECLARED -> {
                var element = (TypeElement) ((DeclaredType) type).asElement();
                yield "L" + task.getElements().getBinaryName(element).toString().replace('.', '/') + ";";
            }
            default -> unknownType = type.toString();
        };
    }
}
